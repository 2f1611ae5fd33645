package main

func Example() {
	main()
	// Output:
	// c42 made 3 purchases for 40.0
	// dead letter: field "amount": "30,00" is not a number
	// fed in again: 1 accepted
	// c42 made 4 purchases for 70.0
}
