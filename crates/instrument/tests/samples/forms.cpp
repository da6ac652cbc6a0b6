extern "C" int printf(const char *, ...);

#define EXPORT
#define NOEXCEPT noexcept
#define GUARD(name) Guard name

constexpr int square(int n) { return n > 0 ? n * n : 0; }
static_assert(square(3) == 9, "still a constant");

class EXPORT Guard {
public:
    Guard() NOEXCEPT { printf("in "); }
    ~Guard() { printf("out "); }
    explicit operator bool() const { return depth == 0; }
    int depth = 0;
};

template <class T> T larger(T left, T right) {
    return left < right ? right : left;
}

int scopes(int n) {
    GUARD(guard);
    printf("body ");
    if (guard && n > 0) return 1;
    return 0;
}

int references(int n, long other) try {
    int &same = n;
    const int &view = n;
    auto copy = n;
    constexpr int size = square(2) + 1;
    int cells[size] = {0};
    same += 1;
    for (int cell : cells) copy += cell + 1;
    if (int half = n / 2) copy += half;
    switch (n) {
    case 1:
        copy++;
        break;
    case 2: {
        int twice = copy * 2;
        copy = twice;
    }
    default:
        if (n > 2) throw n;
    }
    return view + copy + sizeof(copy) + larger(other, 2L);
} catch (int thrown) {
    return -thrown;
}

auto triple = [](int n) { return n * 3; };

int main() {
    for (int n = 0; n < 3; n++) {
        int first = scopes(n);
        printf("%d %d %d\n", first, references(n, 5), triple(n));
    }
}
