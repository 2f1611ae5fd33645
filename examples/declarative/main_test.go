package main

func Example() {
	main()
	// Output:
	// $ sawtile plan --spec deploy --name payments
	//   payments: create topic purchases (it is missing; partitions: 3)
	//   payments: create topic payments.dead_letters (it is missing)
	//   payments: create consumer group sawtile.payments (it will read each topic from its start)
	//   payments: create definition spend (a new FeatureGroup from the Source purchases; features: 1)
	//   payments: create definition hourly (a new Rollup from the Source purchases; features: 1)
	// $ sawtile apply --spec deploy
	//   fraud: create topic purchases (it is missing; partitions: 3)
	//   fraud: create topic fraud.dead_letters (it is missing)
	//   fraud: create consumer group sawtile.fraud (it will read each topic from its start)
	//   fraud: create definition velocity (a new FeatureGroup from the Source purchases; features: 1)
	//   payments: use topic purchases (the pipeline fraud creates it)
	//   payments: create topic payments.dead_letters (it is missing)
	//   payments: create consumer group sawtile.payments (it will read each topic from its start)
	//   payments: create definition spend (a new FeatureGroup from the Source purchases; features: 1)
	//   payments: create definition hourly (a new Rollup from the Source purchases; features: 1)
	// $ sawtile apply --spec deploy
	//   9 resources stay as they are
	// # the card c42 spends these cents: [1250 750 500]
	// $ sawtile run --spec deploy --name payments &
	// $ curl 'localhost:8080/v1/features/spend?card=c42'
	//   features {"cents_sum_1d":2500}, exact: true
	// $ head -1 deploy/hourly.jsonl
	//   card c42, window 1h, cents_sum 2000
	// # in payments.yaml, "windows: [1d]" becomes "windows: [1d, 7d]"
	// $ sawtile apply --spec deploy
	//   payments: update definition spend (it gains the feature cents_sum_7d; it becomes generation 2)
	//   8 resources stay as they are
	// $ sawtile delete --spec deploy --name payments --yes
	//   payments: remove consumer group sawtile.payments (apply created it, and no other pipeline owns it)
	//   payments: remove definition hourly (apply created it, and no other pipeline owns it)
	//   payments: remove definition spend (apply created it, and no other pipeline owns it)
	//   payments: remove topic payments.dead_letters (apply created it, and no other pipeline owns it)
	//   payments: release topic purchases (it is also owned by fraud)
	// $ sawtile run --spec deploy --name fraud &
	// $ curl 'localhost:8080/v1/features/velocity?card=c42'
	//   features {"count_1d":3}, exact: true
}
