package parcels

import "reflect"

type Parcel struct{ Net int }

type Letter struct{}

func (Letter) Cost() int { return 1 }

func Bill(item interface{ Cost() int }) int { return item.Cost() }

func Ask(item any, question string) int64 {
	return reflect.ValueOf(item).MethodByName(question).Call(nil)[0].Int()
}
