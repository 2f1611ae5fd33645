kind: Source
name: purchases
schema: purchase.avsc
---
name: spend
source: purchases
keys: [card]
time: ts
aggregations:
  - {op: sum, input: cents, windows: [1h]}
