KERNEL {
    START;
    unsigned u = p * 2654435761u;  long long ll = p * 123456789012ll;
    INT(min(p, q));  INT(max(p, 5u) >> 8);  INT(abs(p));  INT(llabs(ll) >> 20);  INT(min(ll, 7ll) >> 20);
    INT(__mul24(u, q));  INT(__umul24(u, q));  INT(__mulhi(u, q));  INT(__umulhi(u, q));
    INT(__mul64hi(ll, ll));  INT(__popc(u));  INT(__popcll(ll));  INT(__clz(p & 255));  INT(__clzll(ll));
    INT(__ffs(p & 24));  INT(__ffsll(ll));  INT(__sad(p, q, 3));  INT(__usad(u, q, 3));
    INT(__float_as_int(y));  INT(__float_as_uint(y) >> 31);  INT(__double_as_longlong(y) >> 40);
    INT(__float2int_rn(y * 9));  INT(__float2int_rd(y * 9));  INT(__float2int_ru(y * 9));
    INT(__float2int_rz(y * 1e10f));  INT(__float2uint_rz(y * 9));  INT(lroundf(y * 9));
    INT(isnan(sqrtf(y)));  INT(isinf(y * 3e38f * 2));  INT(isfinite(logf(y)));  INT(!!signbit(y));
    INT(y < INFINITY);  INT(isnan(NAN));  INT(__ldg(a + i));
    REAL(min(y, z));  REAL(max(y, 0.25));  REAL(abs(y));  REAL(floorf(y * 9));  REAL(nearbyintf(y * 9));
    REAL(sqrt(p * p));  REAL(pow(y, 2));  REAL(pow(2, z));  REAL(powf(fabsf(y), z) / 99);
    REAL(std::exp(y));  REAL(exp10f(y));  REAL(atan2f(y, z));  REAL(fmodf(y * 9, 2));  REAL(fmaf(y, z, 1));
    REAL(__expf(y));  REAL(__fdividef(y, 3));  REAL(__saturatef(y * 2));  REAL(__fmul_rn(y, z));
    REAL(__frcp_rn(y + 2));  REAL(rsqrtf(y + 2));  REAL(__int2float_rn(p) / 99);  REAL(M_PI * y);
    REAL(__int_as_float(0x3f800000 + (p & 0xffff)));
    float sine, cosine;  sincosf(y, &sine, &cosine);  REAL(sine);  REAL(cosine);
}
