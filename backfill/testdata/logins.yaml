name: logins
source:
  fields: {card: string, ts: timestamp}
keys: [card]
time: ts
aggregations:
  - {op: count, windows: [1d]}
