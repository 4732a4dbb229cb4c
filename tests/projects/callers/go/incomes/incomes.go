package incomes

func Gross(pay int) int { return pay * 2 }
