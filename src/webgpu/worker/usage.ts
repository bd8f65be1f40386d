/** WebGPU's flags. Dawn does not make them global. */
export const USAGE = {
  mapRead: 1,
  copySource: 4,
  copyTarget: 8,
  uniform: 64,
  storage: 128,
  queryResolve: 512,
};
export const COMPUTE_STAGE = 4;
export const MAP_FOR_READING = 1;
