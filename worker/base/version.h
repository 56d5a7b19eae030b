#pragma once

#define TASKWELL_VERSION "0.3.0"
