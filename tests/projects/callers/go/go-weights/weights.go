package weights

const Tare = 2

func Gross(net int) int { return net + Tare }

func Unused() int { return 0 }
