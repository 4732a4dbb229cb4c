package price

func Total(net int) int { return net * 2 }
