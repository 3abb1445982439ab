KERNEL {
    START;
    uint u = p * 2654435761u;  int new = p, this = q, tw_x = 3;
    INT(new - this + tw_x);  INT(p < q);  INT(!y);  INT((p && q) + 1);
    INT(get_local_id(0) + get_group_id(0) * get_num_groups(0) + get_global_size(0) + get_local_size(1));
    INT(get_global_id(i & 1));  INT(get_global_id(0) - 1 > 1000);
    INT(abs(p));  INT(abs_diff(p, q));  INT(clamp(p, -9, 9));  INT(min(u, 77777u));  INT(mad24(p, q, 1));
    INT(mul24(p, q));  INT(mul_hi(u, u));  INT(rotate(u, (uint)q));  INT(popcount(u));  INT(clz(p & 255));
    INT(select(p, q, p & 1));  INT(bitselect(p, q, 0xf0));  INT(as_int(y));  INT(isnan(sqrt(y)));
    INT(convert_int_rte(y * 9));  INT(convert_uchar_sat(p));  INT(convert_char_sat(y * 300));
    REAL(mad(y, z, 1.f));  REAL(sign(y));  REAL(step(y, z));  REAL(smoothstep(-0.5f, 0.5f, y));
    REAL(degrees(y) / 99);  REAL(pown(y, 3));  REAL(native_exp(y));  REAL(native_divide(y, 3.f));
    REAL(native_recip(y + 2));  REAL(M_PI_F * y);  REAL(as_float(0x3f800000 + (p & 0xffff)));
    float cosine;  REAL(sincos(y, &cosine));  REAL(cosine);
    __local int counts[3];
    if (get_local_id(0) < 3) counts[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(counts);  atomic_dec(&counts[1]);  atomic_sub(counts + 2, p);
    barrier(CLK_LOCAL_MEM_FENCE);
    INT(counts[i % 3]);
}
