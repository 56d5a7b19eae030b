SELECT name, digest, version FROM taskwell.installed;
