/* A GenTL producer for tests only. It lets harvesters stream from one camera that Aravis can see. */
#include <arv.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { OK = 0, NOT_IMPLEMENTED = -1003, IO = -1010, TIMEOUT = -1011, TOO_SMALL = -1016 };
enum { STRING = 1, INT32 = 5, UINT32 = 6, UINT64 = 8, POINTER = 10, BOOL8 = 11, SIZE = 12 };
typedef void *Handle;
typedef struct { void *base, *user; size_t size, filled, width, height; uint64_t id, ns, format; int queued, torn; } Slot;

#define INFO int command, int *type, void *out, size_t *size
#define GIVE(code, kind, value) { kind held = (value); return give(code, &held, sizeof held, type, out, size); }
#define NONE(name) int name() { return NOT_IMPLEMENTED; }
#define EASY(name) int name() { return OK; }
#define SLOTS 16

static char local, remote; /* the handles of every module's own port, and of the camera's */
static ArvCamera *camera;
static ArvStream *stream;
static Slot slots[SLOTS];
static const char XML[] = "<?xml version=\"1.0\"?><RegisterDescription ModelName=\"M\" VendorName=\"V\" "
  "StandardNameSpace=\"None\" SchemaMajorVersion=\"1\" SchemaMinorVersion=\"1\" SchemaSubMinorVersion=\"0\" "
  "MajorVersion=\"1\" MinorVersion=\"0\" SubMinorVersion=\"0\" ProductGuid=\"00000000-0000-0000-0000-000000000001\" "
  "VersionGuid=\"00000000-0000-0000-0000-000000000002\" xmlns=\"http://www.genicam.org/GenApi/Version_1_1\">"
  "<Category Name=\"Root\"/></RegisterDescription>";

static int give(int code, const void *value, size_t length, int *type, void *out, size_t *size) {
  if (type) *type = code;
  if (out && *size < length) return TOO_SMALL;
  if (out) memcpy(out, value, length);
  *size = length;
  return OK;
}
static int text(const char *value, int *type, void *out, size_t *size) {
  return give(STRING, value, strlen(value) + 1, type, out, size);
}
static int opened(Handle *handle) { *handle = &local; return OK; }
static ArvDevice *device(void) { return arv_camera_get_device(camera); }

EASY(GCInitLib) EASY(GCCloseLib) EASY(TLClose) EASY(IFClose) EASY(GCUnregisterEvent) EASY(EventFlush) EASY(EventKill)
NONE(EventGetDataInfo) NONE(DSAllocAndAnnounceBuffer) NONE(DSGetBufferID) NONE(GCReadPortStacked)
NONE(GCWritePortStacked) NONE(DSGetBufferChunkData) NONE(DSGetNumBufferParts) NONE(DSGetBufferPartInfo)

int GCGetLastError(int *code, char *out, size_t *size) { *code = IO; return text("failed", NULL, out, size); }
int GCGetInfo(INFO) {
  if (command == 8) GIVE(INT32, int32_t, 0)
  if (command > 8) GIVE(UINT32, uint32_t, command == 9 ? 1 : 5)
  return text(command == 4 ? "GEV" : "aravis", type, out, size);
}
int TLOpen(Handle *system) { return opened(system); }
int TLGetInfo(Handle h, INFO) { return GCGetInfo(command, type, out, size); }
int TLUpdateInterfaceList(Handle h, uint8_t *changed, uint64_t ms) { return OK; }
int TLGetNumInterfaces(Handle h, uint32_t *count) { *count = 1; return OK; }
int TLGetInterfaceID(Handle h, uint32_t n, char *out, size_t *size) { return text("net", NULL, out, size); }
int IFGetInfo(Handle h, INFO) { return text(command == 2 ? "GEV" : "net", type, out, size); }
int TLGetInterfaceInfo(Handle h, const char *id, INFO) { return IFGetInfo(h, command, type, out, size); }
int TLOpenInterface(Handle h, const char *id, Handle *interface) { return opened(interface); }
int IFGetParentTL(Handle h, Handle *parent) { return opened(parent); }
int DevGetParentIF(Handle h, Handle *parent) { return opened(parent); }
int DSGetParentDev(Handle h, Handle *parent) { return opened(parent); }

int IFUpdateDeviceList(Handle h, uint8_t *changed, uint64_t ms) { arv_update_device_list(); return OK; }
int IFGetNumDevices(Handle h, uint32_t *count) { *count = arv_get_n_devices() > 0; return OK; }
int IFGetDeviceID(Handle h, uint32_t n, char *out, size_t *size) { return text("GV01", NULL, out, size); }
int DevGetInfo(Handle h, INFO) {
  if (command == 5) GIVE(INT32, int32_t, 1)
  if (command == 9) GIVE(UINT64, uint64_t, 1000000000)
  return text(command == 3 ? "GEV" : "GV01", type, out, size);
}
int IFGetDeviceInfo(Handle h, const char *id, INFO) { return DevGetInfo(h, command, type, out, size); }
int IFOpenDevice(Handle h, const char *id, int flags, Handle *found) {
  camera = arv_camera_new(arv_get_device_address(0), NULL);
  return camera ? opened(found) : IO;
}
int DevClose(Handle h) { g_clear_object(&stream); g_clear_object(&camera); return OK; }
int DevGetPort(Handle h, Handle *port) { *port = &remote; return OK; }

int GCReadPort(Handle port, uint64_t address, void *out, size_t *size) {
  if (port == &remote) return camera && arv_device_read_memory(device(), address, *size, out, NULL) ? OK : IO;
  memcpy(out, XML + address, *size);
  return OK;
}
int GCWritePort(Handle port, uint64_t address, void *in, size_t *size) {
  if (!camera) return IO;
  if (*size == 4) return arv_device_write_register(device(), address, GUINT32_FROM_BE(*(uint32_t *)in), NULL) ? OK : IO;
  return arv_device_write_memory(device(), address, *size, in, NULL) ? OK : IO;
}
int GCGetPortURL(Handle port, char *out, size_t *size) {
  char url[513] = "";
  if (port != &remote) sprintf(url, "Local:m.xml;0;%zx", strlen(XML));
  else if (!arv_device_read_memory(device(), 0x200, 512, url, NULL)) return IO;
  return text(url, NULL, out, size);
}
int GCGetNumPortURLs(Handle port, uint32_t *count) { *count = 1; return OK; }
int GCGetPortURLInfo(Handle port, uint32_t n, INFO) {
  if (type) *type = STRING;
  return command == 0 ? GCGetPortURL(port, out, size) : NOT_IMPLEMENTED;
}
int GCGetPortInfo(Handle port, INFO) {
  if (command >= 5 && command <= 10) GIVE(BOOL8, uint8_t, command >= 6 && command <= 8)
  return text("Device", type, out, size);
}

int DevGetNumDataStreams(Handle h, uint32_t *count) { *count = 1; return OK; }
int DevGetDataStreamID(Handle h, uint32_t n, char *out, size_t *size) { return text("stream", NULL, out, size); }
int DevOpenDataStream(Handle h, const char *id, Handle *found) { memset(slots, 0, sizeof slots); return opened(found); }
int DSClose(Handle h) { g_clear_object(&stream); return OK; }
int DSGetInfo(Handle h, INFO) {
  if (command == 0 || command == 10) return text("GEV", type, out, size);
  if (command == 8 || command == 9) GIVE(BOOL8, uint8_t, command == 8 && stream)
  GIVE(SIZE, size_t, command >= 12)
}
int DSAnnounceBuffer(Handle h, void *base, size_t size, void *user, Slot **found) {
  for (Slot *slot = slots; slot < slots + SLOTS; slot++)
    if (!slot->base) { *slot = (Slot){base, user, size}; *found = slot; return OK; }
  return IO;
}
int DSRevokeBuffer(Handle h, Slot *slot, void **base, void **user) {
  if (base) *base = slot->base;
  if (user) *user = slot->user;
  *slot = (Slot){0};
  return OK;
}
int DSQueueBuffer(Handle h, Slot *slot) { slot->queued = 1; return OK; }
int DSFlushQueue(Handle h, int operation) {
  for (int n = 0; n < SLOTS; n++) slots[n].queued = slots[n].base && operation < 4;
  return OK;
}
int DSStartAcquisition(Handle h, int flags, uint64_t count) {
  arv_camera_gv_set_stream_options(camera, ARV_GV_STREAM_OPTION_PACKET_SOCKET_DISABLED);
  if (!(stream = arv_camera_create_stream(camera, NULL, NULL, NULL))) return IO;
  g_object_set(stream, "socket-buffer", ARV_GV_STREAM_SOCKET_BUFFER_FIXED, "socket-buffer-size", 8 << 20, NULL);
  for (int n = 0; n < 4; n++) arv_stream_push_buffer(stream, arv_buffer_new_allocate(slots[0].size));
  return OK;
}
int DSStopAcquisition(Handle h, int flags) { g_clear_object(&stream); return OK; }
int DSGetBufferInfo(Handle h, Slot *slot, INFO) {
  switch (command) {
    case 0: GIVE(POINTER, void *, slot->base)
    case 1: GIVE(SIZE, size_t, slot->size)
    case 2: GIVE(POINTER, void *, slot->user)
    case 3: case 28: GIVE(UINT64, uint64_t, slot->ns)
    case 7: GIVE(BOOL8, uint8_t, slot->torn)
    case 9: GIVE(SIZE, size_t, slot->filled)
    case 10: GIVE(SIZE, size_t, slot->width)
    case 11: case 22: GIVE(SIZE, size_t, slot->height)
    case 12: case 13: case 14: case 15: case 18: GIVE(SIZE, size_t, 0)
    case 16: GIVE(UINT64, uint64_t, slot->id)
    case 17: GIVE(BOOL8, uint8_t, 1)
    case 19: GIVE(SIZE, size_t, 1)
    case 20: GIVE(UINT64, uint64_t, slot->format)
    case 21: GIVE(UINT64, uint64_t, 4)
    default: return NOT_IMPLEMENTED;
  }
}

int GCRegisterEvent(Handle h, int event, Handle *found) { return event == 1 ? opened(found) : NOT_IMPLEMENTED; }
int EventGetInfo(Handle h, INFO) {
  if (command == 0) GIVE(INT32, int32_t, 1)
  GIVE(SIZE, size_t, command >= 3 ? 2 * sizeof(void *) : 0)
}
int EventGetData(Handle h, void **out, size_t *size, uint64_t ms) {
  Slot *slot = slots;
  while (slot < slots + SLOTS && !slot->queued) slot++;
  ArvBuffer *buffer = stream && slot < slots + SLOTS ? arv_stream_try_pop_buffer(stream) : NULL;
  if (!buffer) return TIMEOUT;
  slot->queued = 0;
  slot->torn = arv_buffer_get_status(buffer) != ARV_BUFFER_STATUS_SUCCESS;
  if (!slot->torn) {
    const void *pixels = arv_buffer_get_data(buffer, &slot->filled);
    memcpy(slot->base, pixels, slot->filled);
    slot->width = arv_buffer_get_image_width(buffer);
    slot->height = arv_buffer_get_image_height(buffer);
    slot->format = arv_buffer_get_image_pixel_format(buffer);
    slot->id = arv_buffer_get_frame_id(buffer);
    slot->ns = arv_buffer_get_timestamp(buffer);
  }
  arv_stream_push_buffer(stream, buffer);
  out[0] = slot;
  out[1] = slot->user;
  *size = 2 * sizeof(void *);
  return OK;
}
