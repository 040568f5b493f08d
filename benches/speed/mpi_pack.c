/* Times MPI's packing of one workload: mpi_pack WORKLOAD external32|native BYTES NUMBERS.
 *
 * Standard input has the numbers of a recipe (see recipe.rs), the native packed bytes that fill memory, and the bytes that
 * packing must give. Then each line "DIRECTION TIMES" is answered with seconds:
 * direction 0 packs, 1 unpacks, and 2 makes, commits and frees the recipe's datatype.
 * With no argument it prints the library's name. */
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct particle { double pos[3], vel[3]; float mass; int id; unsigned char kind; };
struct mixed { unsigned char a; double b; unsigned short c; unsigned d; };

static int size, count, external, fresh_type;
static char *memory, *planes[5], *packed;
static size_t memory_size;
static MPI_Datatype type;

static MPI_Datatype record(int n, int *lens, MPI_Aint *offsets, MPI_Datatype *types, MPI_Aint extent) {
    MPI_Datatype loose, resized;
    MPI_Type_create_struct(n, lens, offsets, types, &loose);
    MPI_Type_create_resized(loose, 0, extent, &resized);
    return resized;
}

/* Displacements are from the region, since MPICH refuses MPI_BOTTOM in pack calls. */
static void commit_tile(void) {
    int lens[6] = {4};
    MPI_Aint offsets[6] = {0}, base, address;
    MPI_Datatype types[6] = {MPI_INT};
    MPI_Get_address(memory, &base);
    for (int i = 0; i < 5; i++) {
        MPI_Get_address(planes[i], &address);
        lens[i + 1] = (size - 16) / 20, offsets[i + 1] = address - base, types[i + 1] = MPI_FLOAT;
    }
    MPI_Type_create_struct(6, lens, offsets, types, &type);
    MPI_Type_commit(&type);
}

static void release(MPI_Datatype old) {
    if (old != MPI_FLOAT && old != MPI_DOUBLE) MPI_Type_free(&old);
}

/* Makes the datatype of the recipe at *next, and moves that past it. */
static MPI_Datatype follow(int **next) {
    enum { FLOAT, DOUBLE, HVECTOR, INDEXED_BLOCK, SUBARRAY, RESIZED, STRUCT, CONTIGUOUS };
    int kind = *(*next)++, len = *(*next)++, *args = *next;
    *next += len;
    if (kind <= DOUBLE) return kind == FLOAT ? MPI_FLOAT : MPI_DOUBLE;
    MPI_Datatype made;
    if (kind == STRUCT) {
        MPI_Datatype types[len];
        MPI_Aint offsets[len];
        int ones[len];
        for (int i = 0; i < len; i++) types[i] = follow(next), offsets[i] = args[i], ones[i] = 1;
        MPI_Type_create_struct(len, ones, offsets, types, &made);
        for (int i = 0; i < len; i++) release(types[i]);
        return made;
    }
    MPI_Datatype of = follow(next);
    int axes = len / 3;
    if (kind == HVECTOR) MPI_Type_create_hvector(args[0], args[1], args[2], of, &made);
    if (kind == INDEXED_BLOCK) MPI_Type_create_indexed_block(len - 1, args[0], args + 1, of, &made);
    if (kind == SUBARRAY) MPI_Type_create_subarray(axes, args, args + axes, args + 2 * axes, MPI_ORDER_C, of, &made);
    if (kind == RESIZED) MPI_Type_create_resized(of, 0, args[0], &made);
    if (kind == CONTIGUOUS) MPI_Type_contiguous(args[0], of, &made);
    release(of);
    return made;
}

/* A recipe starts with how many copies are packed, and the size of their memory. */
static void build(int *recipe) {
    int *next = recipe + 2;
    MPI_Datatype made = follow(&next);
    MPI_Type_commit(&made);
    MPI_Type_free(&made);
}

static void describe(const char *name, int *recipe) {
    count = 1;
    if (!strncmp(name, "tile", 4)) {
        memory_size = 16, memory = malloc(16), fresh_type = !strcmp(name, "tile");
        for (int i = 0; i < 5; i++) planes[i] = malloc((size - 16) / 5);
        commit_tile();
        if (fresh_type) MPI_Type_free(&type);
        return;
    }
    if (!strncmp(name, "doubles", 7)) {
        MPI_Type_dup(MPI_DOUBLE, &type), count = size / 8, memory_size = size;
    } else if (!strncmp(name, "particles", 9)) {
        type = record(4, (int[]){6, 1, 1, 1}, (MPI_Aint[]){0, 48, 52, 56},
                      (MPI_Datatype[]){MPI_DOUBLE, MPI_FLOAT, MPI_INT, MPI_UINT8_T}, sizeof(struct particle));
        count = size / 57, memory_size = count * sizeof(struct particle);
    } else if (!strncmp(name, "mixed", 5)) {
        type = record(4, (int[]){1, 1, 1, 1}, (MPI_Aint[]){0, 8, 16, 20},
                      (MPI_Datatype[]){MPI_UINT8_T, MPI_DOUBLE, MPI_UINT16_T, MPI_UINT32_T}, sizeof(struct mixed));
        count = size / 15, memory_size = count * sizeof(struct mixed);
    } else {
        count = *recipe++, memory_size = *recipe++;
        type = follow(&recipe);
    }
    if (strstr(name, "-whole")) MPI_Type_contiguous(count, type, &type), count = 1;
    MPI_Type_commit(&type);
    memory = malloc(memory_size);
}

static void clear(void) {
    memset(memory, 1, memory_size);
    for (int i = 0; i < 5 && planes[i]; i++) memset(planes[i], 1, (size - 16) / 5);
}

static void convert(int unpack, int portable) {
    MPI_Aint at = 0;
    int position = 0;
    if (fresh_type) commit_tile();
    if (portable && unpack) MPI_Unpack_external("external32", packed, size, &at, memory, count, type);
    else if (portable) MPI_Pack_external("external32", memory, count, type, packed, size, &at);
    else if (unpack) MPI_Unpack(packed, size, &position, memory, count, type, MPI_COMM_SELF);
    else MPI_Pack(memory, count, type, packed, size, &position, MPI_COMM_SELF);
    if (fresh_type) MPI_Type_free(&type);
}

static void *input(size_t len) {
    void *bytes = malloc(len + 1);
    if (fread(bytes, 1, len, stdin) != len) exit(1);
    return bytes;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    if (argc < 5) {
#ifdef OPEN_MPI
        printf("Open MPI %d.%d.%d", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION);
#else
        printf("MPICH %s", MPICH_VERSION);
#endif
        return MPI_Finalize();
    }
    external = !strcmp(argv[2], "external32"), size = atoi(argv[3]);
    int *recipe = input(4 * atoi(argv[4]));
    char *native = input(size), *expected = input(size);
    packed = aligned_alloc(64, size / 64 * 64 + 64);
    describe(argv[1], recipe);

    clear(), memcpy(packed, native, size), convert(1, 0);
    memset(packed, 1, size), convert(0, external);
    int right = !memcmp(packed, expected, size);
    clear(), convert(1, external), convert(0, 0);
    puts(right && !memcmp(packed, native, size) ? "ok" : "gives wrong bytes");
    fflush(stdout);

    for (int direction, times; scanf("%d %d", &direction, &times) == 2; fflush(stdout)) {
        convert(0, external), convert(1, external);
        double start = MPI_Wtime();
        for (int i = 0; i < times; i++) direction == 2 ? build(recipe) : convert(direction, external);
        printf("%.9f\n", MPI_Wtime() - start);
    }
    return MPI_Finalize();
}
