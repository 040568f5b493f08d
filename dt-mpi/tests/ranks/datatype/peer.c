/* Rank 1 of the test with a C rank. It takes particles, as an MPI datatype and then as external32
 * bytes, and returns each batch with every mass doubled and every id negated. */
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

struct particle { double pos[3]; float mass; int32_t id; uint8_t kind; } particles[100];

static void change(void) {
    for (int i = 0; i < 100; i++) particles[i].mass *= 2, particles[i].id *= -1;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Aint offsets[] = {0, offsetof(struct particle, mass), offsetof(struct particle, id), offsetof(struct particle, kind)};
    MPI_Datatype types[] = {MPI_DOUBLE, MPI_FLOAT, MPI_INT32_T, MPI_UINT8_T}, loose, type;
    MPI_Type_create_struct(4, (int[]){3, 1, 1, 1}, offsets, types, &loose);
    MPI_Type_create_resized(loose, 0, sizeof *particles, &type);
    MPI_Type_commit(&type);

    MPI_Recv(particles, 100, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    change();
    MPI_Send(particles, 100, type, 0, 0, MPI_COMM_WORLD);

    /* Field by field, since MPICH's external32 dies on a struct of mixed types. */
    static uint8_t wire[3300];
    MPI_Aint in = 0, out = 0;
    MPI_Recv(wire, sizeof wire, MPI_UINT8_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < 400; i++)
        MPI_Unpack_external("external32", wire, sizeof wire, &in, (char *)&particles[i / 4] + offsets[i % 4], i % 4 ? 1 : 3, types[i % 4]);
    change();
    for (int i = 0; i < 400; i++)
        MPI_Pack_external("external32", (char *)&particles[i / 4] + offsets[i % 4], i % 4 ? 1 : 3, types[i % 4], wire, sizeof wire, &out);
    MPI_Send(wire, out, MPI_UINT8_T, 0, 0, MPI_COMM_WORLD);

    MPI_Type_free(&loose), MPI_Type_free(&type);
    return MPI_Finalize();
}
