module example.com/emporium/stock

go 1.22
