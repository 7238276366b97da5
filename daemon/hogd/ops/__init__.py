"""Vision operators on an OpenCL device."""
