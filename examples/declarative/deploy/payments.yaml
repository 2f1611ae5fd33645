name: spend
source: purchases
keys: [card]
time: ts
aggregations:
  - {op: sum, input: cents, windows: [1d]}
---
kind: Rollup
name: hourly
source: purchases
keys: [card]
time: ts
every: [1h]
aggregations:
  - {op: sum, input: cents}
---
kind: Pipeline
name: payments
brokers: ${BROKERS}
store: ${STORE_URL}
groups: [spend]
rollups:
  - {name: hourly, file: hourly.jsonl}
