package levels

import (
	"fmt"
	"net/http"

	"example.com/emporium/stock/shoppb"
)

func Show(writer http.ResponseWriter, request *http.Request) {
	fmt.Fprint(writer, shoppb.Level{Count: int32(len(request.PathValue("item")))})
}
