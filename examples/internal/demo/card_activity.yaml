name: card_activity
source:
  fields: {card: string, ts: timestamp, amount: double}
keys: [card]
time: ts
aggregations:
  - {op: count, windows: [1h]}
  - {op: sum, input: amount, windows: [1h]}
