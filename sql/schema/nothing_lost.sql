SELECT taskwell.vouch();
