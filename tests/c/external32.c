/* The C side of tests/suite/c_mpi.rs: external32 pack|check CASE.
 *
 * "pack" writes a value with MPI_Pack_external to standard output. "check" reads standard input with
 * MPI_Unpack_external, and fails unless it is that value, with no byte left. */
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char wire[1 << 16];
static MPI_Aint position, size;
static int packing, wrong;

/* Sends `count` of `type` from `value`, or receives them and compares all `bytes` of memory. */
static void part(const void *value, size_t bytes, int count, MPI_Datatype type) {
    if (packing) {
        MPI_Pack_external("external32", value, count, type, wire, sizeof wire, &position);
        return;
    }
    void *got = calloc(1, bytes);
    MPI_Unpack_external("external32", wire, size, &position, got, count, type);
    wrong |= memcmp(got, value, bytes) != 0;
    free(got);
}

static MPI_Datatype record(int n, int *lens, MPI_Aint *offsets, MPI_Datatype *types, MPI_Aint extent) {
    MPI_Datatype loose, type;
    MPI_Type_create_struct(n, lens, offsets, types, &loose);
    MPI_Type_create_resized(loose, 0, extent, &type);
    MPI_Type_commit(&type);
    return type;
}

static void padded(void) {
    static struct mixed { uint8_t a; double b; uint16_t c; uint32_t d; } mixed[50];
    static struct particle { double pos[3], vel[3]; float mass; int32_t id; uint8_t kind; } particles[50];
    for (int i = 0; i < 50; i++) {
        mixed[i].a = i, mixed[i].b = i / 7.0, mixed[i].c = 300 * i, mixed[i].d = 70001u * i;
        for (int k = 0; k < 3; k++) particles[i].pos[k] = i / 3.0 + k, particles[i].vel[k] = -1.0 - i - k;
        particles[i].mass = i / 4.0f, particles[i].id = -i, particles[i].kind = 200 + i;
    }
    part(mixed, sizeof mixed, 50,
         record(4, (int[]){1, 1, 1, 1},
                (MPI_Aint[]){0, offsetof(struct mixed, b), offsetof(struct mixed, c), offsetof(struct mixed, d)},
                (MPI_Datatype[]){MPI_UINT8_T, MPI_DOUBLE, MPI_UINT16_T, MPI_UINT32_T}, sizeof *mixed));
    part(particles, sizeof particles, 50,
         record(4, (int[]){6, 1, 1, 1},
                (MPI_Aint[]){0, offsetof(struct particle, mass), offsetof(struct particle, id), offsetof(struct particle, kind)},
                (MPI_Datatype[]){MPI_DOUBLE, MPI_FLOAT, MPI_INT32_T, MPI_UINT8_T}, sizeof *particles));
}

static void tile(void) {
    part((int[]){3, -4, 2, 1}, 16, 4, MPI_INT);
    part((float[]){1.5f, -2.0f}, 8, 2, MPI_FLOAT);
    part((uint64_t[]){1}, 8, 1, MPI_UINT64_T);
    part((float[]){0.25f}, 4, 1, MPI_FLOAT);
}

static void data(void) {
    struct Data {
        struct { int position[2]; int length[2]; } region;
        struct { float *data1, *data2, *data3, *data4; } planes;
        struct { float *data; } extra;
    } data = {.region = {{3, -4}, {2, 3}}};
    float **planes[] = {&data.planes.data1, &data.planes.data2, &data.planes.data3, &data.planes.data4, &data.extra.data};
    int count = data.region.length[0] * data.region.length[1];
    part(&data.region, sizeof data.region, 4, MPI_INT);
    for (int plane = 0; plane < 5; plane++) {
        *planes[plane] = malloc(count * sizeof(float));
        for (int i = 0; i < count; i++) (*planes[plane])[i] = 10 * plane + i + 0.5f;
        part(*planes[plane], count * sizeof(float), count, MPI_FLOAT);
    }
}

static void count(uint64_t n) { part(&n, sizeof n, 1, MPI_UINT64_T); }

/* The tag of a pointer that may be null. */
static int present(const void *pointer) {
    part(&(uint8_t){pointer != NULL}, 1, 1, MPI_UINT8_T);
    return pointer != NULL;
}

static void string(const char *text) {
    count(strlen(text));
    if (*text) part(text, strlen(text), strlen(text), MPI_CHAR);
}

struct node { int key; struct node *kids[2], *parent; };

static void tree(const struct node *node) {
    part(&node->key, sizeof(int), 1, MPI_INT);
    for (int i = 0; i < 2; i++)
        if (present(node->kids[i])) tree(node->kids[i]);
}

static void shapes(void) {
    struct { float *values; int n; double *weights; float *errors; } samples = {(float[]){1.5f, -2}, 2, (double[]){0.25, 4}, NULL};
    count(samples.n);
    part(samples.values, samples.n * sizeof(float), samples.n, MPI_FLOAT);
    part(&samples.n, sizeof(int), 1, MPI_INT);
    if (present(samples.weights)) part(samples.weights, samples.n * sizeof(double), samples.n, MPI_DOUBLE);
    if (present(samples.errors)) part(samples.errors, samples.n * sizeof(float), samples.n, MPI_FLOAT);

    struct { char *name, unit[8], *note; int argc; char **argv; } names = {"h\xc3\xa9llo", "kg", "", 2, (char *[]){"a", "-b"}};
    string(names.name);
    string(names.unit);
    if (present(names.note)) string(names.note);
    part(&names.argc, sizeof(int), 1, MPI_INT);
    for (int i = 0; i < names.argc; i++) string(names.argv[i]);

    static struct { int n; float d[4]; struct point { int16_t x; float y; } points[3]; uint8_t m; } few = {3, {1, 2, 3, 9}, {{-1, 0.5f}}, 1};
    part(&few.n, sizeof(int), 1, MPI_INT);
    part(few.d, few.n * sizeof(float), few.n, MPI_FLOAT);
    count(few.m);
    part(few.points, few.m * sizeof(struct point), few.m,
         record(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct point, y)}, (MPI_Datatype[]){MPI_INT16_T, MPI_FLOAT}, sizeof(struct point)));
    part(&few.m, 1, 1, MPI_UINT8_T);

    tree(&(struct node){5, {&(struct node){3, {NULL, &(struct node){4}}}, &(struct node){8}}});
}

/* The last two have more bits than a double. Values are compared as numbers, since x87 memory has
 * padding. */
static void long_double(void) {
    long double values[] = {1, 2, 3, -0.1, 1e300, 5e-324, 1 + 0x1p-53L, 1 + 0x1p-53L + 0x1p-63L}, got[8] = {0};
    if (packing) return part(values, sizeof values, 8, MPI_LONG_DOUBLE);
    MPI_Unpack_external("external32", wire, size, &position, got, 8, MPI_LONG_DOUBLE);
    for (int i = 0; i < 8; i++) wrong |= got[i] != (double)values[i];
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    packing = !strcmp(argv[1], "pack");
    if (!packing) size = fread(wire, 1, sizeof wire, stdin);
    if (!strcmp(argv[2], "padded")) padded();
    if (!strcmp(argv[2], "tile")) tile();
    if (!strcmp(argv[2], "data")) data();
    if (!strcmp(argv[2], "shapes")) shapes();
    if (!strcmp(argv[2], "long-double")) long_double();
    if (packing) fwrite(wire, 1, position, stdout);
    MPI_Finalize();
    return !packing && (wrong || position != size);
}
