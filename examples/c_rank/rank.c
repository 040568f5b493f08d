/* Rank 1. It takes an image, doubles its floats, moves it and sends it back. It knows nothing of dt. */
#include "image.h"
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    struct Image image = {.region.length = {300, 200}};
    int count = image.region.length[0] * image.region.length[1];
    float **planes[] = {&image.planes.data1, &image.planes.data2, &image.planes.data3, &image.planes.data4, &image.extra};

    int lens[6] = {4};
    MPI_Aint addresses[6];
    MPI_Datatype types[6] = {MPI_INT}, type;
    MPI_Get_address(&image.region, &addresses[0]);
    for (int i = 0; i < 5; i++) {
        *planes[i] = malloc(count * sizeof(float));
        lens[i + 1] = count;
        types[i + 1] = MPI_FLOAT;
        MPI_Get_address(*planes[i], &addresses[i + 1]);
    }
    MPI_Type_create_struct(6, lens, addresses, types, &type);
    MPI_Type_commit(&type);

    MPI_Recv(MPI_BOTTOM, 1, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    image.region.position[0] += 10;
    for (int i = 0; i < 5; i++)
        for (int k = 0; k < count; k++) (*planes[i])[k] *= 2;
    MPI_Send(MPI_BOTTOM, 1, type, 0, 0, MPI_COMM_WORLD);

    MPI_Type_free(&type);
    for (int i = 0; i < 5; i++) free(*planes[i]);
    return MPI_Finalize();
}
