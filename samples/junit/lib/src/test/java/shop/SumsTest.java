package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static shop.Sums.*;

import java.io.File;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SumsTest {
  static int pick(String scenario, int failing, int passing) {
    return scenario.equals(System.getenv("SCENARIO")) ? failing : passing;
  }

  @BeforeAll static void setUp() {
    if (pick("stuck", 1, 0) == 1) halve(3);
  }

  @Test void bound() { assertEquals(10, clamp(pick("wrong", 11, 10), 0, 10)); }

  @Test void debt() { assertEquals(1, settle(pick("crash", 101, 1))); }

  @Test void steps() { assertEquals(2, halve(pick("hang", 3, 4))); }

  @Test @Disabled void later() { assertEquals(2, clamp(1, 0, 10)); }

  @Test void luck() throws Exception {
    if (pick("flaky", 1, 0) == 1 && new File(System.getenv("MARK")).createNewFile()) assertEquals(2, clamp(1, 0, 10));
  }

  @ParameterizedTest(name = "{0} b::<c> (e)*")
  @ValueSource(booleans = {false, true})
  void rows(boolean isHigh) { assertEquals(isHigh ? 10 : 0, clamp(isHigh ? pick("odd", 12, 10) : -1, 0, 10)); }
}
