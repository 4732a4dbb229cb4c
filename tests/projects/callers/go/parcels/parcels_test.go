package parcels

import (
	"testing"

	pay "example.com/depot/incomes"
)

func check(t *testing.T, got, want any) {
	if got != want {
		t.Fatal(got)
	}
}

func TestParcel(t *testing.T) { check(t, Bill(&Parcel{Net: 1}), 9) }

func TestLetter(t *testing.T) { check(t, Bill(Letter{}), 1) }

func TestLabel(t *testing.T) { check(t, new(Parcel).Label("a"), "a") }

func TestNamesake(t *testing.T) { check(t, pay.Gross(1), 2) }

func TestZones(t *testing.T) { check(t, zones[0], 1) }

func TestMocked(t *testing.T) {
	defer func(old func(int) int) { weigh = old }(weigh)
	weigh = func(int) int { return 1 }
}
