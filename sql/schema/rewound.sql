SELECT taskwell.rewind('the operator said so', 0);
