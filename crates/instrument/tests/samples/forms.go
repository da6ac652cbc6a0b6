package main

type flag bool

var calls int

var double = func(n int) int { return n * 2 }

func next(step int) int {
	calls += step
	return calls
}

func labels(mode, n int) int {
	i := 0
	if mode == 0 {
		goto count
	}
	if mode == 1 {
		goto rows
	}
	i = 1
count:
	for i <= n {
		i++
	}
rows:
	for row := 0; row < 3; row++ {
		for {
			i += row
			continue rows
		}
	}
	return i
}

//line rules.y:200
func terminating(n int, on flag, values chan int) int {
	switch n {
	case 0:
		n += 5
		fallthrough
	case 1:
		n++
	}
	select {
	case value := <-values:
		n += value
	default:
	}
	if on && n > 6 {
		return n
	} else if !on {
		return -n
	} else {
		panic("small") // and recovered
	}
}

func declarations(n int, items []int) (result int) {
	defer func() {
		if recover() != nil {
			result = -1
		}
	}()
	last := items[len(items)-1]
	items = append(items, items...)
	step := next(n + 1)
	var sum = last + step
	{
		sum := sum + 1
		n += sum
	}
	return terminating(n%3, n > 6, nil) + sum
}

func main() {
	for n := 0; n < 4; n++ {
		println(labels(n, 2), declarations(n, []int{1, 2}), double(n))
	}
}
