#pragma once

#define TASKWELL_VERSION "0.1.0"
