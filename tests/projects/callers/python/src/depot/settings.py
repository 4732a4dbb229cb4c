ON_ARRIVAL = "depot.incomes.gross"
