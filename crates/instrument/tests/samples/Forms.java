import java.util.Map;
import java.util.function.IntUnaryOperator;

public class Forms {
    static final int LIMIT = 3;
    static final IntUnaryOperator TWICE = n -> { return n * 2; };
    static int start;
    static { start = 1; }

    final int size;

    Forms() { this(2); }

    Forms(int size) {
        super();
        this.size = size + start;
    }

    static int arms(int kind, int n) {
        switch (kind) {
            case 0 -> n++;
            default -> n += 2;
        };
        return switch (kind) {
            case 0 -> n;
            case 1 -> (n + 2) * 2;
            case 2 -> { int square = n * n; yield square; }
            case 3 -> switch (n) { case 5 -> 1; default -> 0; };
            default -> throw new IllegalArgumentException();
        };
    }

    static int flow(Object value, int n) {
        int found;
        if (n > 0 && (found = n * 2) > 2) return found;
        if (!(value instanceof String text) || n < 0) return -1;
        final int one = 1;
        rows:
        while (true) {
            do {
                if (++n > LIMIT) break rows;
                continue rows;
            } while (n < 0);
        }
        int rest;
        do {
            rest = n-- % 2;
        } while (rest > 0);
        switch (n) {
            case one: return 0;
            default: return text.length();
        }
    }

    static String types(Map<Integer, Integer> table, int key) {
        Integer missing = table.get(key);
        var count = key + 1;
        int captured = count * 2;
        IntUnaryOperator add = n -> n + captured;
        return missing + " " + add.applyAsInt(1);
    }

    public static void main(String[] arguments) {
        for (int n = 0; n < 4; n++)
            System.out.println(arms(n, 3) + " " + flow("text", n) + " " + types(Map.of(1, 2), n));
        System.out.println(new Forms().size + TWICE.applyAsInt(2));
    }
}
