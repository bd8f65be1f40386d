import "./arithmetic.js";
import "./colors.js";
import "./detection.js";
import "./fused.js";
import "./indexing.js";
import "./lists.js";
import "./older.js";
import "./random.js";
import "./resampling.js";
import "./variables.js";
import "./volumes.js";
import "./warping.js";
import "./windows.js";

export { findTranslation, translatedOps } from "./translation.js";
