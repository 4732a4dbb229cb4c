package emporium.billing

fun Int.overdue() = this + Rates.LATE
