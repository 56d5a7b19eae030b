#pragma once

#define TASKWELL_VERSION "0.2.0"
