package parcels

import "example.com/depot/go-weights"

var weigh = weights.Gross

var zones = build()

func build() []int { return []int{1} }

func (p *Parcel) Cost() int { return weigh(p.Net) * 3 }

func (p *Parcel) Label(weigh string) string { return weigh }
