FUNCTION REAL power_REAL(REAL x, REAL y) {
  bool exact = fabs(y) < 128 && y == trunc(y);
  REAL result = 1, square = x;
  for (int n = exact ? (int)fabs(y) : 0; exact && n > 0; n >>= 1) {
    REAL product = n & 1 ? result * square : result, next = square * square;
    exact = (!(n & 1) || fma(result, square, -product) == 0) && (n == 1 || fma(square, square, -next) == 0);
    result = product;
    square = next;
  }
  // Below this, the error of a product could underflow unseen.
  if (!exact || fabs(result) < TINY) return pow(x, y);
  return y < 0 ? 1 / result : result;
}
