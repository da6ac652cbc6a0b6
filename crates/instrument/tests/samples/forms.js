#!/usr/bin/env node
'use strict'

const double = n => n * 2 // a body with no braces
const pair = n => ({ n })

function price(count, each) {
  'use strict'
  if (count === 0) return 0 // nothing to pay
  else if (count < 0) throw new Error('negative') /* never */
  let total = count * each
  total > 20 ? total-- : total++
  ;[1, 2].forEach(step => { total += step })
  do total++; while (total < 0)
  return total
}

function labels(rows) {
  let found = 0
  outer: for (const row of rows) {
    row.forEach(cell => {
      found += cell ?? (row[0] || 1)
    })
    for (const cell of row) if (found++, cell) continue outer
  }
  return found
}

class Base {
  scale(n) { return n + 1 }
}

class Shape extends Base {
  sides = 4
  area = n => this.scale(n) * this.sides
  static { Shape.count = 0 }
  scale(n) {
    const Named = class {}
    return super.scale(n) + Named.name.length
  }
}

async function later(items) {
  if (items.length > 5) return await items[0]
  return items.map(item => {
    const next = item + 1
    return next
  })
}

console.log(double(2), pair(1), price(0, 1), price(3, 10), labels([[0, 1], [null, 2]]), new Shape().area(2))
later([1]).then(console.log)
