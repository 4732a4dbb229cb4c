package price

import (
	"fmt"
	"testing"
)

func TestTotal(t *testing.T) {
	t.Run("nothing at all", func(t *testing.T) {
		if got := Total(0); got != 0 {
			t.Errorf("got %d", got)
		}
	})
	t.Run("two", func(t *testing.T) {
		if got := Total(2); got != 4 {
			t.Errorf("got %d", got)
		}
	})
}

func TestTotalAbroad(t *testing.T) {
	t.Skip("no rates yet")
}

func ExampleTotal() {
	fmt.Println(Total(0))
	// Output: 0
}

func ExampleTotal_silent() {
	fmt.Println(Total(1))
}
