package label

import (
	"os"
	"testing"
)

func TestMotto(t *testing.T) {
	if motto, _ := os.ReadFile("testdata/motto.txt"); string(motto) != "fresh\n" {
		t.Fatal(string(motto))
	}
}
