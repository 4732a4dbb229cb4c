package shoppb

import "testing"

func TestLevel(t *testing.T) {
	if (Level{}).Count != 0 {
		t.Fail()
	}
}
