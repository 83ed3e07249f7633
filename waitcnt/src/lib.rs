//! Wait-count insertion and hazard checking for AMD GPUs, on any IR.
