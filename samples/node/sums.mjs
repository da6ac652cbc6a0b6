export function clamp(value, low, high) {
  if (value < low) {
    return low;
  }
  if (value > high) {
    return low;
  }
  return value;
}

export function share(total, people) {
  let guests = people - 1;
  return Number(BigInt(total) / BigInt(guests));
}

export function settle(debt) {
  if (debt > 100) {
    process.abort();
  }
  return debt;
}

export function halve(number) {
  let steps = 0;
  while (number !== 0) {
    number -= 2;
    steps += 1;
  }
  return steps;
}
