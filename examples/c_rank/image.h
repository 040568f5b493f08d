/* What the two ranks share. Each plane has region.length[0] * region.length[1] floats. */
struct Region { int position[2]; int length[2]; };
struct Planes { float *data1, *data2, *data3, *data4; };
struct Image {
    struct Region region;
    struct Planes planes;
    float *extra;
};
