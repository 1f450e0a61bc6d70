#include "cli/conv/networks.h"

#include <strings.h>

/* torchvision's models at 224x224, with its module names. */

static const char *const resnet18[] = {
    "mb1ic3ih224oc64kh7sh2ph3_nconv1",
    "mb1ic64ih56oc64kh3ph1_nlayer1.0.conv1*4",
    "mb1ic64ih56oc128kh3sh2ph1_nlayer2.0.conv1",
    "mb1ic128ih28oc128kh3ph1_nlayer2.0.conv2*3",
    "mb1ic64ih56oc128kh1sh2_nlayer2.0.downsample.0",
    "mb1ic128ih28oc256kh3sh2ph1_nlayer3.0.conv1",
    "mb1ic256ih14oc256kh3ph1_nlayer3.0.conv2*3",
    "mb1ic128ih28oc256kh1sh2_nlayer3.0.downsample.0",
    "mb1ic256ih14oc512kh3sh2ph1_nlayer4.0.conv1",
    "mb1ic512ih7oc512kh3ph1_nlayer4.0.conv2*3",
    "mb1ic256ih14oc512kh1sh2_nlayer4.0.downsample.0",
    NULL,
};

static const char *const resnet50[] = {
    "mb1ic3ih224oc64kh7sh2ph3_nconv1",
    "mb1ic64ih56oc64kh1_nlayer1.0.conv1",
    "mb1ic64ih56oc64kh3ph1_nlayer1.0.conv2*3",
    "mb1ic64ih56oc256kh1_nlayer1.0.conv3*4",
    "mb1ic256ih56oc64kh1_nlayer1.1.conv1*2",
    "mb1ic256ih56oc128kh1_nlayer2.0.conv1",
    "mb1ic128ih56oc128kh3sh2ph1_nlayer2.0.conv2",
    "mb1ic128ih28oc512kh1_nlayer2.0.conv3*4",
    "mb1ic256ih56oc512kh1sh2_nlayer2.0.downsample.0",
    "mb1ic512ih28oc128kh1_nlayer2.1.conv1*3",
    "mb1ic128ih28oc128kh3ph1_nlayer2.1.conv2*3",
    "mb1ic512ih28oc256kh1_nlayer3.0.conv1",
    "mb1ic256ih28oc256kh3sh2ph1_nlayer3.0.conv2",
    "mb1ic256ih14oc1024kh1_nlayer3.0.conv3*6",
    "mb1ic512ih28oc1024kh1sh2_nlayer3.0.downsample.0",
    "mb1ic1024ih14oc256kh1_nlayer3.1.conv1*5",
    "mb1ic256ih14oc256kh3ph1_nlayer3.1.conv2*5",
    "mb1ic1024ih14oc512kh1_nlayer4.0.conv1",
    "mb1ic512ih14oc512kh3sh2ph1_nlayer4.0.conv2",
    "mb1ic512ih7oc2048kh1_nlayer4.0.conv3*3",
    "mb1ic1024ih14oc2048kh1sh2_nlayer4.0.downsample.0",
    "mb1ic2048ih7oc512kh1_nlayer4.1.conv1*2",
    "mb1ic512ih7oc512kh3ph1_nlayer4.1.conv2*2",
    NULL,
};

static const char *const vgg16[] = {
    "mb1ic3ih224oc64kh3ph1_nfeatures.0",      "mb1ic64ih224oc64kh3ph1_nfeatures.2",
    "mb1ic64ih112oc128kh3ph1_nfeatures.5",    "mb1ic128ih112oc128kh3ph1_nfeatures.7",
    "mb1ic128ih56oc256kh3ph1_nfeatures.10",   "mb1ic256ih56oc256kh3ph1_nfeatures.12*2",
    "mb1ic256ih28oc512kh3ph1_nfeatures.17",   "mb1ic512ih28oc512kh3ph1_nfeatures.19*2",
    "mb1ic512ih14oc512kh3ph1_nfeatures.24*3", NULL,
};

static const char *const mobilenet_v2[] = {
    "mb1ic3ih224oc32kh3sh2ph1_nfeatures.0.0",
    "g32mb1ic32ih112oc32kh3ph1_nfeatures.1.conv.0.0",
    "mb1ic32ih112oc16kh1_nfeatures.1.conv.1",
    "mb1ic16ih112oc96kh1_nfeatures.2.conv.0.0",
    "g96mb1ic96ih112oc96kh3sh2ph1_nfeatures.2.conv.1.0",
    "mb1ic96ih56oc24kh1_nfeatures.2.conv.2",
    "mb1ic24ih56oc144kh1_nfeatures.3.conv.0.0*2",
    "g144mb1ic144ih56oc144kh3ph1_nfeatures.3.conv.1.0",
    "mb1ic144ih56oc24kh1_nfeatures.3.conv.2",
    "g144mb1ic144ih56oc144kh3sh2ph1_nfeatures.4.conv.1.0",
    "mb1ic144ih28oc32kh1_nfeatures.4.conv.2",
    "mb1ic32ih28oc192kh1_nfeatures.5.conv.0.0*3",
    "g192mb1ic192ih28oc192kh3ph1_nfeatures.5.conv.1.0*2",
    "mb1ic192ih28oc32kh1_nfeatures.5.conv.2*2",
    "g192mb1ic192ih28oc192kh3sh2ph1_nfeatures.7.conv.1.0",
    "mb1ic192ih14oc64kh1_nfeatures.7.conv.2",
    "mb1ic64ih14oc384kh1_nfeatures.8.conv.0.0*4",
    "g384mb1ic384ih14oc384kh3ph1_nfeatures.8.conv.1.0*4",
    "mb1ic384ih14oc64kh1_nfeatures.8.conv.2*3",
    "mb1ic384ih14oc96kh1_nfeatures.11.conv.2",
    "mb1ic96ih14oc576kh1_nfeatures.12.conv.0.0*3",
    "g576mb1ic576ih14oc576kh3ph1_nfeatures.12.conv.1.0*2",
    "mb1ic576ih14oc96kh1_nfeatures.12.conv.2*2",
    "g576mb1ic576ih14oc576kh3sh2ph1_nfeatures.14.conv.1.0",
    "mb1ic576ih7oc160kh1_nfeatures.14.conv.2",
    "mb1ic160ih7oc960kh1_nfeatures.15.conv.0.0*3",
    "g960mb1ic960ih7oc960kh3ph1_nfeatures.15.conv.1.0*3",
    "mb1ic960ih7oc160kh1_nfeatures.15.conv.2*2",
    "mb1ic960ih7oc320kh1_nfeatures.17.conv.2",
    "mb1ic320ih7oc1280kh1_nfeatures.18.0",
    NULL,
};

/* The original U-Net: unpadded, from one 572x572 channel to two classes. Its 2x2 up-convolutions
 * stand here as the 1x1 convolutions, with four times the output channels, that they equal. */
static const char *const unet[] = {
    "mb1ic1ih572oc64kh3_ndown1.conv1",     "mb1ic64ih570oc64kh3_ndown1.conv2",
    "mb1ic64ih284oc128kh3_ndown2.conv1",   "mb1ic128ih282oc128kh3_ndown2.conv2",
    "mb1ic128ih140oc256kh3_ndown3.conv1",  "mb1ic256ih138oc256kh3_ndown3.conv2",
    "mb1ic256ih68oc512kh3_ndown4.conv1",   "mb1ic512ih66oc512kh3_ndown4.conv2",
    "mb1ic512ih32oc1024kh3_nbottom.conv1", "mb1ic1024ih30oc1024kh3_nbottom.conv2",
    "mb1ic1024ih28oc2048kh1_nup4.upconv",  "mb1ic1024ih56oc512kh3_nup4.conv1",
    "mb1ic512ih54oc512kh3_nup4.conv2",     "mb1ic512ih52oc1024kh1_nup3.upconv",
    "mb1ic512ih104oc256kh3_nup3.conv1",    "mb1ic256ih102oc256kh3_nup3.conv2",
    "mb1ic256ih100oc512kh1_nup2.upconv",   "mb1ic256ih200oc128kh3_nup2.conv1",
    "mb1ic128ih198oc128kh3_nup2.conv2",    "mb1ic128ih196oc256kh1_nup1.upconv",
    "mb1ic128ih392oc64kh3_nup1.conv1",     "mb1ic64ih390oc64kh3_nup1.conv2",
    "mb1ic64ih388oc2kh1_nclassifier",      NULL,
};

const network networks[] = {
    {"resnet18", resnet18}, {"resnet50", resnet50},         {"vgg16", vgg16},
    {"unet", unet},         {"mobilenet_v2", mobilenet_v2}, {NULL, NULL},
};

const network *network_named(const char *name) {
    for (const network *n = networks; n->name; n++)
        if (strcasecmp(n->name, name) == 0)
            return n;
    return NULL;
}
