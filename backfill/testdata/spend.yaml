name: spend
source:
  fields: {card: string, ts: timestamp, amount: double}
keys: [card]
time: ts
aggregations:
  - {op: sum, input: amount, windows: [1h]}
