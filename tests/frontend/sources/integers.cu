enum Colour { RED, GREEN = 5, BLUE };
enum class Small : unsigned char { ONE = 1, LOTS = 200 };
constexpr int twice(int n) { return 2 * n; }
constexpr long long BIG = (1ll << 40) + twice(4);

KERNEL {
    START;
    signed char c = p;  unsigned char uc = p;  short s = p * 77;  unsigned short us = q * 77;
    unsigned u = p;  long long ll = p;  unsigned long long ull = q;  bool flag = p & 6;
    INT(c + uc);  INT(s * us);  INT(u / 7);  INT(p / 7);  INT(p % 7);  INT(u % 7);
    INT(p < u);  INT(q < 5u);  INT(ll < 5u);  INT(ull > ll);  INT(flag + flag);
    INT(p >> 3);  INT(u >> 3);  INT(uc << 20);  INT(ll * BIG >> 35);  INT(1 << (ull & 15));
    INT(~uc);  INT(-us);  INT(!p);  INT(-u >> 1);  INT(+c);
    c += 100;  INT(c);  uc -= 300;  INT(uc);  uc >>= 1;  INT(uc);  us *= 3;  INT(us);
    s /= 3u;  INT(s);  p *= 1.5f;  INT(p);  flag += 2;  INT(flag);  flag = y;  INT(flag);
    uc = 255;  uc++;  INT(uc);
    INT(BLUE + (int)Small::LOTS);  INT(sizeof(ll) + sizeof(float4));  INT('\n' + '\xff');
    INT(0x7fffffff + 1ll > 0);  INT(0xffffffff > 0);  INT(18446744073709551615ull >> 60);
    INT(017 + 0b101 + 1'000);  INT(int(y * 100));  INT((unsigned char)(z * z * 200));  INT(int());
    REAL(u);  REAL(ull);  REAL(p / 3);  REAL(p / 3.0);  REAL(0x1.8p1f + 1e-2f + .5 + 5.);
    REAL(16777217 - 16777216.f);  REAL(flag * y);  REAL(-y);
}
