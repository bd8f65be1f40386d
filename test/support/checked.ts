/** Imported first, it turns the checked mode on for a test file. */
process.env.TRACEFN_CHECKED = "1";
