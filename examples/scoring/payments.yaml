name: payments
source:
  fields: {card: string, ts: timestamp, amount: double}
keys: [card]
time: ts
aggregations:
  - {op: count, windows: [1m, 30d]}
  - {op: mean, input: amount, windows: [30d]}
request: [amount]
derive:
  review: count_1m >= 3 || coalesce(amount > 5 * amount_mean_30d, false)
