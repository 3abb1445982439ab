from agreement import assert_agrees

TEXT = """struct Fields { float u[(1 << 20) + 1], v[128]; };
__global__ void k(const Fields* fields, double cube[][128][128]) {
    int i = threadIdx.x;
    cube[blockIdx.x][i][127 - i] = fields->u[(1 << 20) - i] + fields->v[i];
}"""


def test_an_arguments_element_may_be_of_any_size():
    arrays = {"fields": {"shape": [1]}, "cube": {"shape": [2], "fill": 0}}
    launch = {"grid": [2], "block": [128]}
    assert_agrees(TEXT, scalars={}, launch=launch, arrays=arrays, target="dsp")
