package main

func Example() {
	main()
	// Output:
	// dead letter: field "amount": "30,00" is not a number
	// c42 made 3 purchases for 40.0
}
