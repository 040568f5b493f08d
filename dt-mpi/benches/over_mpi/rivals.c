/* What a simulation in C would use: a star forest of PETSc for its ghosts, and parallel HDF5 for its restart. */

#include <hdf5.h>
#include <petscsf.h>

static void check(int has_failed)
{
    if (has_failed)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

/* In an array of `len` doubles, element `ghosts[i]` is a copy of element `places[i]` of rank `owners[i]`. */
PetscSF forest_new(int len, int count, int *ghosts, const int *owners, const int *places)
{
    PetscSF forest;
    PetscSFNode *roots;
    check(PetscInitializeNoArguments());
    check(PetscMalloc1(count, &roots));
    for (int i = 0; i < count; i++)
        roots[i] = (PetscSFNode){.rank = owners[i], .index = places[i]};
    check(PetscSFCreate(PETSC_COMM_WORLD, &forest));
    check(PetscSFSetType(forest, PETSCSFBASIC));
    check(PetscSFSetGraph(forest, len, count, ghosts, PETSC_COPY_VALUES, roots, PETSC_OWN_POINTER));
    check(PetscSFSetUp(forest));
    return forest;
}

void forest_forwards(PetscSF forest, double *array)
{
    check(PetscSFBcastBegin(forest, MPI_DOUBLE, array, array, MPI_REPLACE));
    check(PetscSFBcastEnd(forest, MPI_DOUBLE, array, array, MPI_REPLACE));
}

void forest_backwards(PetscSF forest, double *array)
{
    check(PetscSFReduceBegin(forest, MPI_DOUBLE, array, array, MPI_SUM));
    check(PetscSFReduceEnd(forest, MPI_DOUBLE, array, array, MPI_SUM));
}

struct particle {
    double position[3], velocity[3];
    float mass;
    int id;
    unsigned char kind;
};

/* The file has the type of the memory, padding and all, so that HDF5 converts nothing. */
static hid_t particle_type(void)
{
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct particle));
    hid_t vector = H5Tarray_create2(H5T_NATIVE_DOUBLE, 1, (hsize_t[]){3});
    H5Tinsert(type, "position", HOFFSET(struct particle, position), vector);
    H5Tinsert(type, "velocity", HOFFSET(struct particle, velocity), vector);
    H5Tinsert(type, "mass", HOFFSET(struct particle, mass), H5T_NATIVE_FLOAT);
    H5Tinsert(type, "id", HOFFSET(struct particle, id), H5T_NATIVE_INT);
    H5Tinsert(type, "kind", HOFFSET(struct particle, kind), H5T_NATIVE_UCHAR);
    H5Tclose(vector);
    return type;
}

/* One rank's block of particles in one dimension, or of doubles in three. */
struct block {
    hsize_t dimensions, whole[3], start[3], lens[3], ghosts;
};

/* Writes a new file, or reads one. Its one dataset is contiguous, and the transfer is collective. */
void hdf5_transfer(const char *path, const struct block *block, void *array, int writes)
{
    hsize_t shape[3], corner[3];
    for (int axis = 0; axis < 3; axis++) {
        shape[axis] = block->lens[axis] + 2 * block->ghosts;
        corner[axis] = block->ghosts;
    }
    hid_t type = block->dimensions == 1 ? particle_type() : H5Tcopy(H5T_NATIVE_DOUBLE);
    hid_t in_file = H5Screate_simple(block->dimensions, block->whole, NULL);
    hid_t in_memory = H5Screate_simple(block->dimensions, shape, NULL);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    hid_t file = writes ? H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access) : H5Fopen(path, H5F_ACC_RDONLY, access);
    hid_t set = writes ? H5Dcreate2(file, "data", type, in_file, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)
                       : H5Dopen2(file, "data", H5P_DEFAULT);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, block->start, NULL, block->lens, NULL);
    H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, corner, NULL, block->lens, NULL);
    if (writes)
        check(H5Dwrite(set, type, in_memory, in_file, transfer, array) < 0 || H5Fflush(file, H5F_SCOPE_LOCAL) < 0);
    else
        check(H5Dread(set, type, in_memory, in_file, transfer, array) < 0);
    H5Dclose(set);
    H5Fclose(file);
    H5Pclose(transfer);
    H5Pclose(access);
    H5Sclose(in_memory);
    H5Sclose(in_file);
    H5Tclose(type);
}
