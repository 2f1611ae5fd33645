name: velocity
source: purchases
keys: [card]
time: ts
aggregations:
  - {op: count, windows: [1d]}
---
kind: Pipeline
name: fraud
brokers: ${BROKERS}
store: ${STORE_URL}
groups: [velocity]
