#define SQUARED(v) ((v).x * (v).x + (v).y * (v).y)
typedef struct { float4 position; int x; } Particle;
__constant float4 AXES[2] = {(float4)(1, 0, 0, 2), (float4)(0.5f)};
float4 flipped(float4 v) { return v.wzyx; }

KERNEL {
    START;
    float4 v = (float4)(y, z, 1, 2), w = (float4)(v.zw, v.xy), splat = (float4)(y);
    v.xy = v.yx;  REAL(v.x);  REAL(v.y);  v = flipped(v) * 2 + w;  REAL(v.s0 - v.s3);
    v.hi += splat.lo;  v /= 4;  REAL(v.odd.y);  REAL(SQUARED(v.even));  REAL((-v).z);
    int4 less = v < w;  INT(less.x + 2 * less.y + 4 * less.z);  INT(any(less) + 2 * all(less));
    REAL(select(v, w, less).y);  REAL(dot(v, w));  REAL(length(v.xyz));  REAL(distance(v, w));
    REAL(normalize(v).x);  REAL(cross(v, w).y);  REAL(clamp(v, -0.5f, 0.5f).x);  REAL(mix(v, w, 0.25f).w);
    REAL(fmax(v, 0.f).z);  REAL(exp(v).y);  REAL(AXES[p & 1].w);  REAL(vload4(i / 4, x).z);
    int2 rounded = convert_int2(v.xy * 50);  INT(rounded.x - rounded.y);  INT(as_int4(splat).w);
    uchar4 bytes = (uchar4)((uchar)p, (uchar)q, (uchar)200, (uchar)1);  bytes += bytes;  INT(bytes.x + bytes.z);
    Particle one = {v, p};  Particle* handle = &one;  handle->position.y = 3;  REAL(one.position.y + one.x);
    float3 three[2];  three[0] = v.xyz;  three[1] = w.xyz;  REAL(three[p & 1].z);
    float spread[4];  vstore2(v.zw, 1, spread);  REAL(spread[3]);
}
