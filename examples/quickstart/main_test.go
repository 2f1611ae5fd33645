package main

func Example() {
	main()
	// Output:
	// 250.00 accepted
	//  12.50 accepted
	//  40.00 late
	//   7.50 accepted
	//
	// window  count     sum  stddev
	// 1h          2   20.00    3.54
	// 1d          3   60.00   17.50
	// 30d         4  310.00  115.88
}
