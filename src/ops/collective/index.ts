export { allGather, allReduce, broadcastFrom, replicaId } from "./collectives.js";
